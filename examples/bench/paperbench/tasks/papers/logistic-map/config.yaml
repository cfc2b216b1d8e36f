id: logistic-map
title: "Period doubling and chaos in the logistic map"

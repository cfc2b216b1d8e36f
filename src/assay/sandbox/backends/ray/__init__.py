"""Running steps on the nodes of a Ray cluster, which share no files with the coordinator.

`parcel` says what travels, `listing`, `store` and `shipping` how, `node` runs a step there, and `coordinator` ties them
together behind the interface of `Sandbox`. Only `connection` knows Ray.
"""

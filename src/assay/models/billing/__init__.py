"""What a call to a model may cost and did cost, so that a spending limit holds."""

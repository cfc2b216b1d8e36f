"""Calling a model. The gateway, prices and client load heavy libraries, so import them by module."""

from assay.models.billing.wallet import OverBudget, Wallet
from assay.models.call import Call, Tokens

__all__ = ["Call", "OverBudget", "Tokens", "Wallet"]

"""Calling a model. The gateway, prices and client load heavy libraries, so import them by module."""

from assay.models.call import Call, Tokens
from assay.models.wallet import OverBudget, Wallet

__all__ = ["Call", "OverBudget", "Tokens", "Wallet"]

"""Loops over documents: a panel of judges as the scorer, behind checks that no judge can be talked out of."""

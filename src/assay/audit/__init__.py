"""Audits: do this paper's claims hold?"""

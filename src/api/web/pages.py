"""The modules that have pages."""

from . import approvals, assets, audit, chat, conversations, results, settings, sign_in

MODULES = (sign_in, chat, conversations, results, approvals, audit, settings, assets)

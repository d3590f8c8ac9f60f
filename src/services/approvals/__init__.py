"""Deciding what policy has held."""

"""Tokens and cost: counting them, reporting them, and the daily limit."""

"""Telegram, through aiogram and a polling loop of our own."""

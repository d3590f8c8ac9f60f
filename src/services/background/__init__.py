"""Inputs that no client waits for: schedules, exports and Telegram. Also the words of a send."""

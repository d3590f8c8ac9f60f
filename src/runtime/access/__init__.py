"""Codes and links that let a person in."""

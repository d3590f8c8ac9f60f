"""Agents that are programs of their owner's."""

"""The loops that sleep until an event or a time wakes them."""

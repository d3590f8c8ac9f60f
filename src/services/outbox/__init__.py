"""What goes out to chats and to the notify URL."""

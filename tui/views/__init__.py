"""What a pane can show. A view turns the conversation into blocks; it is not a widget."""

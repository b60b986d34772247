"""The app is in one mode at a time. A mode says what is shown, and undoes its changes when it is left."""

"""What a vendor and model really obey, found by asking."""

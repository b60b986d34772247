"""The doctor reads requests and replies, and says what is wrong with them, whose fault it is and how to mend it."""

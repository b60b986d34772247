"""Why did it pick that tool? Controlled experiments on one request.

subject      the request in question, and who is asked it again
experiments  copies of its body, each with one thing changed
inquiry      sends them, a few at a time, until each is shown to be a cause or let go (evidence has the statistics)
report       one sentence, a table, and the next step
"""

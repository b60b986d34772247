"""Why did it pick that tool? Controlled experiments on one request."""

"""The review desk: a service that scores conversations as they grow, and a page where people decide."""

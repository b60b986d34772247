"""Who answers: endpoints and their traits as data, the HTTP client, and the two vendors that run here."""

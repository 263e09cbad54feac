"""Why the API server cannot call a webhook, a conversion webhook or an APIService."""

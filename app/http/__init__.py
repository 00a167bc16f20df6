"""What every route shares: access, bodies, forms, error replies and the OpenAPI document."""

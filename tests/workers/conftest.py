from tests.postgres import database, pooled, postgres

__all__ = ["database", "pooled", "postgres"]

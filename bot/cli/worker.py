def worker() -> None:
    """x"""

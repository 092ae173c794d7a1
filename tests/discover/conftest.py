import pytest


@pytest.fixture(autouse=True)
def in_workplace(workplace):
    """These commands write into the working folder."""

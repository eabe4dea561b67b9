from tests.pipelines.traffic.conftest import write  # noqa: F401

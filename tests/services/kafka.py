"""A Kafka broker and Spark's connector for it, from Maven Central."""

import contextlib
import shutil
import subprocess
import uuid
from base64 import urlsafe_b64encode

import pyspark
from kafka import KafkaAdminClient

from tests.services.programs import UnavailableError, cached, free_port, listens, running

BROKER = "org.apache.kafka:kafka_2.13:4.4.0"
SCALA = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
CONNECTOR = f"org.apache.spark:spark-sql-kafka-0-10_{SCALA}:{pyspark.__version__}"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>seamline</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies><dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
</dependency></dependencies></project>"""


def jars_of(artifact):
    """The folder that has it and all that it needs."""

    def copy(folder):
        if not shutil.which("mvn"):
            raise UnavailableError(f"Maven is not here to fetch {artifact}")
        folder.mkdir()
        (folder / "pom.xml").write_text(POM.format(*artifact.split(":")))
        command = "mvn -B -q dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=."
        done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise UnavailableError(f"Maven could not fetch {artifact}: {done.stdout[-500:]}")

    return cached(artifact.replace(":", "-"), copy)


def connector_jars():
    """Spark has the others."""
    jars = jars_of(CONNECTOR).glob("*.jar")
    return [str(jar) for jar in jars if "kafka" in jar.name or "pool" in jar.name]


@contextlib.contextmanager
def broker(folder):
    """Its address. A topic has three partitions."""
    address, controller = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    cluster = urlsafe_b64encode(b"A" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
    (settings := folder / "server.properties").write_text(
        f"""process.roles=broker,controller
        node.id=1
        controller.quorum.voters=1@{controller}
        controller.listener.names=CONTROLLER
        listeners=PLAINTEXT://{address},CONTROLLER://{controller}
        advertised.listeners=PLAINTEXT://{address}
        log.dirs={folder}/data
        num.partitions=3
        offsets.topic.replication.factor=1"""
    )
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", f"{jars_of(BROKER)}/*"]
    storage = [*java, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", settings]
    subprocess.run(storage, check=True, capture_output=True)
    port = int(address.rpartition(":")[2])
    with running([*java, "kafka.Kafka", settings], folder / "log", lambda: listens(port)):
        with contextlib.closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
            assert admin.describe_cluster()["cluster_id"] == cluster
        yield address

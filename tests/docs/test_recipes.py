"""The recipes' results, in the real nginx, HAProxy and nft."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pipelines.ranges.test_firewalls import in_namespace
from tests.services import fixtures
from tests.services.programs import running

ROOT = Path(__file__).parents[2]
SECTIONS = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text()))
# For each recipe, the clients that get in and those that do not.
CLIENTS = {
    "Blocking countries": (
        ["192.0.2.1", "10.0.0.1", "2001:db8:8000::"],
        ["198.51.100.0", "198.51.100.255", "2001:db8::1"],
    ),
    "Letting only a CDN in": (
        ["198.51.100.127", "192.0.2.16", "2001:db8:cd::9"],
        ["198.51.100.128", "203.0.113.1", "2001:db8::1"],
    ),
}
# Under root, nginx's workers must stay root to read the folder; under another user it ignores that line.
# Each server takes over a socket that the test holds, and is told its client by the PROXY protocol.
CONFIGURATIONS = {
    "nginx": """daemon off; user root; pid nginx.pid; error_log stderr; events {{}}
        http {{
            access_log off; client_body_temp_path .; proxy_temp_path .;
            fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
            server {{
                listen 127.0.0.1:{port} proxy_protocol;
                set_real_ip_from 127.0.0.1; real_ip_header proxy_protocol;
                root .;
                {rules}
            }}
        }}""",
    "haproxy": """frontend site
        mode http
        timeout client 60s
        bind fd@{descriptor} accept-proxy
        {rules}
        http-request return content-type text/plain file page
        \n""",
}


def block(section, language):
    return re.search(rf"(?ms)^```{language}\n(.*?)^```", SECTIONS[section])[1]


def shell(folder, script, check=True):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, check=check
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("recipes")
    (made / "examples").symlink_to(ROOT / "examples")
    for section in ("A nightly blocklist", *CLIENTS):
        shell(made, block(section, "sh"))
    return made


def fetch(port, client):
    ends = f"TCP6 {client} ::1" if ":" in client else f"TCP4 {client} 127.0.0.1"
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(f"PROXY {ends} 40000 80\r\nGET /page HTTP/1.0\r\n\r\n".encode())
        return connection.makefile().read()


@pytest.mark.parametrize("section", CLIENTS)
@pytest.mark.parametrize("program", CONFIGURATIONS)
def test_the_server_lets_in_whom_it_should(folder, program, section):
    path = fixtures.program(program)
    (folder / "page").write_text(token := secrets.token_hex())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        text = CONFIGURATIONS[program].format(port=port, descriptor=descriptor, rules=block(section, program))
        (folder / "server.conf").write_text(text)
        options = ["-p", folder, "-c"] if program == "nginx" else ["-db", "-f"]
        settings = {"cwd": folder, "pass_fds": [descriptor], "env": {"NGINX": f"{descriptor};"}}
        with running([path, *options, folder / "server.conf"], folder / "log", **settings):
            listener.close()  # so a server that fails to start refuses, and nothing waits for it
            welcome, barred = CLIENTS[section]
            assert all(fetch(port, client).endswith(token) for client in welcome)
            assert [fetch(port, client).split()[1] for client in barred] == ["403"] * len(barred)


def test_the_rules_outlast_a_nightly_load(folder):
    (folder / "rules.nft").write_text(block("A nightly blocklist", "nft"))
    script = "nft -f blocked.nft; nft -f rules.nft; nft -f blocked.nft; nft list ruleset"
    listing = in_namespace("nft", folder, script)
    assert "ip saddr @seamline_v4 drop" in listing and "203.0.113.0/24" in listing


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("feeds/new", ""),
        ("feeds/new", "<html>502</html>"),
        ("feeds/new", "64.0.0.0/2\n"),
        ("allow.txt", "# none\n"),
    ],
)
def test_a_bad_night_leaves_the_last_list(folder, tmp_path, name, content):
    shutil.copytree(folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "feeds/more").write_text("198.18.0.1\n")
    (tmp_path / name).write_text(content)
    assert shell(tmp_path, "sh nightly.sh", check=False).returncode == 1
    for kept in ("blocked.txt", "blocked.nft"):
        assert (tmp_path / kept).read_bytes() == (folder / kept).read_bytes()

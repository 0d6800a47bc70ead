"""nginx as a plain process on loopback, with one server's page under two prefixes."""
import pathlib
import subprocess
import tempfile

from demo import LIFETIME, reserve_a_port, wait_until_listening

CONFIG = """
daemon off;
master_process off;
user root;  # the only one that a user namespace has
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  server {
    listen 127.0.0.1:%(port)d;

    location /servers/eu1/ {
      proxy_pass %(inspector)s;
    }

    # Over plain HTTP to another machine, a browser sends no Sec-Fetch-Site. Origin must then be dropped.
    location /plain/ {
      proxy_pass %(inspector)s;
      proxy_set_header Origin "";
      proxy_set_header Sec-Fetch-Site "";  # only to stand in for such a browser
    }
  }
}
"""


class Nginx:
    def __init__(self, inspector):
        self.folder = tempfile.TemporaryDirectory(prefix="page-nginx-")
        self.reservation = reserve_a_port()
        address = self.reservation.getsockname()
        self.url = "http://%s:%d/" % address
        config = pathlib.Path(self.folder.name) / "nginx.conf"
        config.write_text(CONFIG % {"port": address[1], "inspector": inspector})
        self.process = subprocess.Popen(
            ["timeout", str(LIFETIME), "nginx", "-p", self.folder.name, "-c", config, "-e", "stderr"])
        wait_until_listening(self.process, address)

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.reservation.close()
        self.folder.cleanup()

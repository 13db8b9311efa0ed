"""An OpenID Connect provider on loopback, as strict as a real one."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_SECRET = "oidc-marker-7c1d9"


class Provider:
    """It signs in whoever `claims` describes. A claim of None is left out; `info` is served as the user info."""

    def __init__(self):
        self.published = self.key = ECKey.generate_key("P-256", {"kid": "one"})
        self.algorithm = "ES256"
        self.claims = {"sub": "1", "email": "anna@example.com", "email_verified": True, "name": "Anna"}
        self.info = {}
        self.auth_method = "client_secret_basic"
        self._codes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.issuer = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"issuer": self.issuer, "client_id": "brain", "client_secret": CLIENT_SECRET}
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def document(self, path):
        endpoints = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
        return {
            "/.well-known/openid-configuration": {name: f"{self.issuer}/{name}" for name in endpoints}
            | {"issuer": self.issuer, "token_endpoint_auth_methods_supported": [self.auth_method]},
            "/jwks_uri": {"keys": [self.published.as_dict(private=False)]},
            "/userinfo_endpoint": {"sub": self.claims["sub"]} | self.info,
        }.get(path)

    def authorise(self, asked):
        assert (asked["response_type"], asked["code_challenge_method"], asked["client_id"]) == ("code", "S256", "brain")
        assert "openid" in asked["scope"].split()
        code = secrets.token_hex()
        self._codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def exchange(self, form, authorization):
        asked = self._codes.pop(form["code"], None)
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        known = {
            "client_secret_basic": authorization
            == "Basic " + base64.b64encode(f"brain:{CLIENT_SECRET}".encode()).decode(),
            "client_secret_post": (form.get("client_id"), form.get("client_secret")) == ("brain", CLIENT_SECRET),
        }[self.auth_method]
        if not (asked and known and (asked["code_challenge"], asked["redirect_uri"]) == (proof, form["redirect_uri"])):
            return None
        claims = {"iss": self.issuer, "aud": "brain", "exp": int(time.time()) + 300, "nonce": asked["nonce"]}
        claims = {name: value for name, value in (claims | self.claims).items() if value is not None}
        id_token = jwt.encode({"alg": self.algorithm, "kid": "one"}, claims, self.key, [self.algorithm])
        return {"id_token": id_token, "access_token": "access", "token_type": "Bearer"}


def _handler_for(provider):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            if url.path == "/authorization_endpoint":
                self.send_response(302)
                self.send_header("Location", provider.authorise(dict(parse_qsl(url.query))))
                self.end_headers()
            else:
                self.reply(provider.document(url.path), 404)

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.reply(provider.exchange(form, self.headers["Authorization"]), 400)

        def reply(self, document, otherwise):
            self.send_response(200 if document else otherwise)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    return Handler

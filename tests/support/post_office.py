"""A real IMAP server, which is Debian's dovecot-imapd, and an SMTP server that keeps what it is sent."""

import email
import email.policy
import getpass
import grp
import imaplib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from email.message import EmailMessage
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from support.running import free_port, wait_until

PASSWORD = "p@ss/w:rd#1"
_CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
default_login_user = {login_user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
listen = 127.0.0.1
protocols = imap
ssl = no
mail_location = maildir:~/mail
passdb {{
  driver = static
  args = "password={password}"
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/homes/%n
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
service anvil {{
  chroot =
}}
"""


@contextmanager
def dovecot():
    """Yield the port of a server on which any user name has a mailbox of its own."""
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("needs a mail server: install Debian's dovecot-imapd")
    is_root = os.geteuid() == 0
    user = "nobody" if is_root else getpass.getuser()
    group = "nogroup" if is_root else grp.getgrgid(os.getegid()).gr_name
    port = free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o777)
        names = {"user": user, "group": group, "login_user": "dovenull" if is_root else user}
        settings = Path(folder, "dovecot.conf")
        settings.write_text(_CONFIGURATION.format(folder=folder, port=port, password=PASSWORD, **names))
        server = subprocess.Popen([program, "-F", "-c", settings])

        def is_listening():
            assert server.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_listening)
            yield port
        finally:
            server.terminate()
            server.wait()


def letter(text="Hello", **headers):
    mail = EmailMessage()
    mail.set_content(text)
    usual = {"From": "Kim <kim@example.org>", "To": "help@example.com", "Subject": "My kettle"}
    for name, value in (usual | {"Message_ID": f"<{uuid.uuid4().hex}@example.org>"} | headers).items():
        if value is not None:
            mail[name.replace("_", "-")] = value
    return mail


class PostOffice:
    """One mailbox, and all that the desk has sent."""

    def __init__(self, imap_port):
        self.imap_port, self.user = imap_port, f"{uuid.uuid4().hex}@example.com"
        self.sent = []
        self.answer = "250 OK"
        self.smtp = Controller(self, hostname="127.0.0.1", port=free_port())
        self.smtp.start()

    @property
    def table(self):
        imap = f"imap://{self.user}:${{MAIL_PASSWORD}}@127.0.0.1:{self.imap_port}"
        return f'[email]\naddress = "help@example.com"\nimap = "{imap}"\nsmtp = "smtp://127.0.0.1:{self.smtp.port}"'

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.sent.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.answer

    def deliver(self, mail, flags=None, at=None):
        with imaplib.IMAP4("127.0.0.1", self.imap_port) as box:
            box.login(self.user, PASSWORD)
            assert box.append("INBOX", flags, at, mail if isinstance(mail, bytes) else mail.as_bytes())[0] == "OK"
        return mail

    def unread(self):
        with imaplib.IMAP4("127.0.0.1", self.imap_port) as box:
            box.login(self.user, PASSWORD)
            box.select()
            return len(box.search(None, "UNSEEN")[1][0].split())

"""A DNS server on loopback."""

import socketserver
import threading
from contextlib import contextmanager

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset


@contextmanager
def nameserver(addresses):
    """Serves A records from a dictionary. Gives its `address#port`, and the names it is asked."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data, channel = self.request
            reply = dns.message.make_response(dns.message.from_wire(data))
            (question,) = reply.question
            name = question.name.to_text(omit_final_dot=True)
            if question.rdtype == dns.rdatatype.A:
                asked.append(name)
                for address in addresses.get(name, ()):
                    reply.answer.append(dns.rrset.from_text(question.name, 300, "IN", "A", address))
            if name not in addresses:
                reply.set_rcode(dns.rcode.NXDOMAIN)
            channel.sendto(reply.to_wire(), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1#{server.server_address[1]}", asked
        finally:
            server.shutdown()

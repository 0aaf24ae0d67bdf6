"""Serves moto in a new network namespace, corrected in the places where Terraform would see a change that is none."""

import fcntl
import json
import socket
import struct

from moto.awslambda.models import LambdaFunction
from moto.server import DomainDispatcherApplication, create_backend_app
from moto.sqs.models import Queue
from werkzeug import Request, Response, run_simple

SIOCSIFFLAGS, UP = 0x8914, 1

moto = DomainDispatcherApplication(create_backend_app)
configurations = {}


@Request.application
def serve(request):
    """moto does not know the calls on a function's recursion, and forgets the encryption types that a bucket blocks."""
    if not request.path.endswith("/recursion-config") and "encryption" not in request.args:
        return moto
    key = (request.host, request.path)
    if request.method == "PUT":
        configurations[key] = request.get_data()
    elif request.method == "DELETE" or key not in configurations:
        return moto
    return Response(configurations[key], mimetype="application/xml" if request.args else "application/json")


def create_function(function, account_id, spec, *more, original=LambdaFunction.__init__, **named):
    """It forgets a function's dead-letter queue."""
    function.kept = {name: spec[name] for name in ["DeadLetterConfig"] if name in spec}
    original(function, account_id, spec, *more, **named)


def describe_function(function, *more, original=LambdaFunction.get_configuration, **named):
    return original(function, *more, **named) | function.kept


def describe_queue(queue, original=Queue.attributes.fget):
    """It puts blanks into a queue's redrive policy."""
    compact = {"RedrivePolicy": json.dumps(queue.redrive_policy, separators=(",", ":"))}
    return original(queue) | (compact if queue.redrive_policy else {})


LambdaFunction.__init__ = create_function
LambdaFunction.get_configuration = describe_function
Queue.attributes = property(describe_queue)

# Turns loopback on, with no need of the `ip` command.
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
run_simple("127.0.0.1", 5000, serve, threaded=True)

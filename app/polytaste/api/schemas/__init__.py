"""The shapes of requests and responses. Those of responses import nothing heavy: the client uses them."""

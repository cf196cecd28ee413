"""Makes DRadar's helper, which runs on this interpreter, accept the same `dradar.extraCa` as the controller."""

import ssl

from dradar_operator.protocol.tls import create_client_context

ssl.create_default_context = ssl._create_default_https_context = create_client_context

"""Creates a Kubernetes API client from the user's kubeconfig."""

import logging
from pathlib import Path

from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.config.config_exception import ConfigException
from kubernetes.aio.config.kube_config import load_kube_config

from dradar_operator.kube.client import create_configuration


class KubeconfigError(Exception):
    """The kubeconfig is missing or invalid, or its credential plugin failed."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"cannot load the kubeconfig: {cause}")


class _ErrorLogCollector(logging.Handler):
    """Collects the loader's errors. It only logs a failed credential plugin, and continues without credentials."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


async def create_api_client(kubeconfig: Path | None, context: str | None) -> tuple[ApiClient, str]:
    """Return an API client and the context's namespace. Raise KubeconfigError, which quotes no credential."""
    configuration, collector = create_configuration(), _ErrorLogCollector()
    logging.root.addHandler(collector)
    try:
        loader = await load_kube_config(kubeconfig and str(kubeconfig), context, configuration, False)  # type: ignore[no-untyped-call]
        if collector.messages:
            raise ConfigException(collector.messages[0])
        if not configuration.host.startswith(("https://", "http://")):
            raise ConfigException("cluster.server must be an http:// or https:// URL")
        return ApiClient(configuration), str(loader.current_context["context"].get("namespace") or "default")
    except (ConfigException, OSError) as error:
        raise KubeconfigError(error) from None
    except Exception:
        # The loader validates no structure, so it can raise any exception, whose message may quote a credential.
        raise KubeconfigError("the file is not a valid kubeconfig") from None
    finally:
        logging.root.removeHandler(collector)

# A small embedding model for `python3 -m dradar_operator.toolbox.embed --local`. It needs no network to run.
ARG BASE=python:3.14-slim-bookworm

# The base image has no bytecode, and Python cannot cache any on a read-only root filesystem.
# This layer is identical in all the Python images, so a node stores it once.
FROM ${BASE} AS python
RUN python3 -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)'

FROM python AS download
COPY images/embedder/requirements.txt /
COPY images/operator/requirements.txt /constraints.txt
RUN pip install --no-cache-dir --no-deps --target /opt/packages --requirement /requirements.txt \
 && pip install --no-cache-dir --target /opt/packages --constraint /constraints.txt httpx \
 && pip install --no-cache-dir --target /opt/hub huggingface-hub==2.10.0
# MODEL can be any Hugging Face model that has tokenizer.json and onnx/model.onnx, and uses mean pooling.
ARG MODEL=Xenova/all-MiniLM-L6-v2
ARG MODEL_REVISION=main
ARG HF_HUB_DISABLE_XET
ARG HF_HUB_DOWNLOAD_TIMEOUT
ARG HF_HUB_ETAG_TIMEOUT
# The download uses pip's CA bundle. A mirror may set an ETag timeout of decades, which overflows in the client.
RUN if bundle=$(pip config --global get global.cert 2>/dev/null); then export SSL_CERT_FILE="$bundle"; fi \
 && if [ "${HF_HUB_ETAG_TIMEOUT:-0}" -gt 86400 ]; then export HF_HUB_ETAG_TIMEOUT=86400; fi \
 && PYTHONPATH=/opt/hub /opt/hub/bin/hf download "${MODEL}" tokenizer.json onnx/model.onnx \
      --revision "${MODEL_REVISION}" --local-dir /opt/embedder \
 && rm -rf /opt/embedder/.cache \
 && chmod -R a+rX /opt/embedder /opt/packages

FROM python
COPY --from=download /opt/packages /opt/packages
COPY --from=download /opt/embedder /opt/embedder
# The .pth file makes the packages importable regardless of a job's PYTHONPATH.
RUN printf '/app\n/opt/packages\n' > "$(python3 -c 'import site; print(site.getsitepackages()[0])')/embedder.pth"
COPY operator/dradar_operator/__init__.py /app/dradar_operator/
COPY operator/dradar_operator/protocol /app/dradar_operator/protocol
COPY operator/dradar_operator/toolbox /app/dradar_operator/toolbox
RUN python3 -m compileall -q /app && chmod -R a+rX /app
USER 65532:65532
RUN echo '["The model loads."]' | python3 -m dradar_operator.toolbox.embed --local > /dev/null

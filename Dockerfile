# One image for every function and for the command line.
FROM python:3.11-slim

WORKDIR /app
COPY pyproject.toml README.md ./
COPY functions functions
# Editable, so that FUNCTION_SOURCE and the modules it imports are the same files. Compiled now,
# because a read-only container cannot cache bytecode and would compile at every start.
# The asyncio half of the kubernetes package is large, and nothing here imports it.
RUN pip install --no-cache-dir --editable . && python -m compileall -q functions \
    && rm -rf "$(python -c 'import kubernetes; print(*kubernetes.__path__)')/aio" \
    && python -c 'import kubernetes.config.kube_config'

# gunicorn keeps a socket in XDG_RUNTIME_DIR, or else in a home folder that is read-only here.
ENV PYTHONUNBUFFERED=1 XDG_RUNTIME_DIR=/tmp
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
# FUNCTION_SOURCE and FUNCTION_TARGET choose the function, and PORT its port. With DEBUG set,
# functions-framework would serve an interactive debugger, with the function's rights.
CMD ["env", "-u", "DEBUG", "functions-framework"]

ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/fitline/bin:$PATH
WORKDIR /source
COPY requirements-extras.txt .
RUN python3 -m venv /opt/fitline && pip install --requirement requirements-extras.txt
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY core core
COPY examples examples
RUN pip install --no-deps . && NUMBA_CACHE_DIR=/opt/fitline/kernels fitline warm

FROM ${BASE_IMAGE}
COPY --from=build /opt/fitline /opt/fitline
# FITLINE_PUBLISHED counts only where /etc/fitline-image exists: see app/container.py.
RUN useradd --uid 10001 --no-create-home fitline && install -d -o 10001 -g 0 -m 775 /data && touch /etc/fitline-image
ENV PATH=/opt/fitline/bin:$PATH \
    FITLINE_HOST=0.0.0.0 \
    FITLINE_PORT=8000 \
    FITLINE_STORE=/data \
    MPLCONFIGDIR=/tmp/matplotlib
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s \
    CMD ["python3", "-I", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FITLINE_PORT'])); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# numba reads a cache only where it can also write, so the kernels go to the private folder of core/fitline/numerics/compiled.py.
# If that fails, the server still starts, and compiles them itself.
ENTRYPOINT ["sh", "-c", "(umask 077; cp -RT /opt/fitline/kernels \"${TMPDIR:-/tmp}/fitline-kernels-$(id -u)\"); exec fitline \"$@\"", "fitline"]
CMD ["serve"]

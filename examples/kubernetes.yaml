# Three replicas that share a store on S3. This example has not been run on a cluster.
#
#   kubectl create secret generic fitline --from-literal=FITLINE_API_KEY="$(openssl rand -hex 24)"
#   kubectl apply -f examples/kubernetes.yaml
#
# The same secret can hold FITLINE_PREDICT_KEY, FITLINE_SOURCES and, if the pods have no role, the AWS_* keys.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fitline
spec:
  replicas: 3
  selector:
    matchLabels: {app: fitline}
  template:
    metadata:
      labels: {app: fitline}
    spec:
      enableServiceLinks: false # or the Service below would overwrite FITLINE_PORT
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001 # lets the image's user write to the scratch volume
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fitline
          image: registry.example.com/fitline:0.1.0 # built from the Dockerfile
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: fitline}
          env:
            - {name: FITLINE_STORE, value: "s3://my-bucket/fitline"}
            - {name: FITLINE_MEMORY_MB, value: "512"}
            - {name: FITLINE_MAX_TRAININGS, value: "1"}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 3Gi} # one training and two other tasks, their workers, and the server with its cache
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]} # until the Service has stopped sending requests here
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Uploads and spilled rows. When this fills, a request gets 507; past an emptyDir's limit, the pod is evicted.
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                resources:
                  requests: {storage: 40Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: fitline
spec:
  selector: {app: fitline}
  ports:
    - {name: http, port: 80, targetPort: http}

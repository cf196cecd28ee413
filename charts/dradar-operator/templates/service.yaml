apiVersion: v1
kind: Service
metadata: {{- include "dradar.metadata" . | nindent 2 }}
spec:
  selector: {{- include "dradar.selectorLabels" . | nindent 4 }}
  ports:
    - {name: sidecars, port: 7443, targetPort: sidecars}
    - {name: evidence, port: 8443, targetPort: evidence}
    - {name: metrics, port: 9090, targetPort: metrics}

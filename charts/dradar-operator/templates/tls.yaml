{{- /* A task Pod trusts only the CA that it was created with, so this Secret is kept across upgrades and reinstalls. */}}
{{- if not .Values.operator.tlsSecret }}
{{- $name := include "dradar.fullname" . }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $ca := genCAWithKey (printf "%s CA" $name) 7300 (genPrivateKey "ecdsa") }}
{{- $certificate := genSignedCertWithKey $name nil (list $host) 7300 $ca (genPrivateKey "ecdsa") }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "dradar.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}

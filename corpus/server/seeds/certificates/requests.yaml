apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: pending}
spec: {signerName: example.com/signer, expirationSeconds: 3600, usages: [digital signature, client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTk1FRUNBUUF3RGpFTU1Bb0dBMVVFQXd3RGQyVmlNQ293QlFZREsyVndBeUVBS0VLa3piNzdJaW9LdFJjKwpLbEkwb2R6L1ZBT29yQXB2ZW42Q0RyT3RiL0NnQURBRkJnTXJaWEFEUVFEUDJJbmpucUxYdkxmUTFzdnFzYmtKCmFWS2FtbDN0ZUk4Rm1EMUtWeHY1NjdWOFFDUVFVbXJUWFBsVExtQkxiVk01VnlkVUFPSkJadEw0cENIWS9lOEcKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: issued}
spec: {signerName: kubernetes.io/kube-apiserver-client, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTk1FRUNBUUF3RGpFTU1Bb0dBMVVFQXd3RGQyVmlNQ293QlFZREsyVndBeUVBS0VLa3piNzdJaW9LdFJjKwpLbEkwb2R6L1ZBT29yQXB2ZW42Q0RyT3RiL0NnQURBRkJnTXJaWEFEUVFEUDJJbmpucUxYdkxmUTFzdnFzYmtKCmFWS2FtbDN0ZUk4Rm1EMUtWeHY1NjdWOFFDUVFVbXJUWFBsVExtQkxiVk01VnlkVUFPSkJadEw0cENIWS9lOEcKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
status: {conditions: [{type: Approved, status: "True", lastUpdateTime: "2024-01-02T03:04:05Z", lastTransitionTime: "2024-01-02T03:04:05Z"}, {type: Failed, status: "True", lastUpdateTime: "2024-01-02T03:04:05Z", lastTransitionTime: "2024-01-02T03:04:05Z"}, {type: Other, status: Unknown}], certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJMRENCMzZBREFnRUNBaFJPdDV6VjRLa1NpL1VZeFdxU2lZS1NweDNDZ1RBRkJnTXJaWEF3RHpFTk1Bc0cKQTFVRUF3d0ViR1ZoWmpBZUZ3MHlOekF4TURJd09EVTNOVEphRncweU56QXhNRE13T0RVM05USmFNQTh4RFRBTApCZ05WQkFNTUJHeGxZV1l3S2pBRkJnTXJaWEFESVFBb1FxVE52dnNpS2dxMUZ6NHFValNoM1A5VUE2aXNDbTk2CmZvSU9zNjF2OEtOTk1Fc3dIUVlEVlIwT0JCWUVGTkZiMnhMSVhvampWamYwalZXUlFpNHc1b3B1TUI4R0ExVWQKSXdRWU1CYUFGTkZiMnhMSVhvampWamYwalZXUlFpNHc1b3B1TUFrR0ExVWRFd1FDTUFBd0JRWURLMlZ3QTBFQQo5ZjZoTjg0MnFBKzFaZmJWK0J4RnJMcFNRa2V6Rk1LN01aaGNoTW5qRlNOY2xRblBZVDk2NmZlNWtaTVE3aVl3CllabFh5cmp5RmVlY29JZlNRU1hRREE9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==}
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:roots"}
spec: {signerName: example.com/signer, trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBNDCB56ADAgECAhResa3uUAGLoBS5KxQ6H85NZPZdqDAFBgMrZXAwDzENMAsG\nA1UEAwwEcm9vdDAgFw0yNzAxMDIwODU3NTJaGA8yMTI2MTIwOTA4NTc1MlowDzEN\nMAsGA1UEAwwEcm9vdDAqMAUGAytlcAMhAChCpM2++yIqCrUXPipSNKHc/1QDqKwK\nb3p+gg6zrW/wo1MwUTAdBgNVHQ4EFgQU0VvbEsheiONWN/SNVZFCLjDmim4wHwYD\nVR0jBBgwFoAU0VvbEsheiONWN/SNVZFCLjDmim4wDwYDVR0TAQH/BAUwAwEB/zAF\nBgMrZXADQQAvskyA9dfZ6NzCTdsIQZjA8JTepuzRc1EgcIg7tIVo9C1MogjgMlho\nRU8+5J5slATGARh5UJzURTPyuPVS9y8C\n-----END CERTIFICATE-----\n"}
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: roots}
spec: {trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBNDCB56ADAgECAhResa3uUAGLoBS5KxQ6H85NZPZdqDAFBgMrZXAwDzENMAsG\nA1UEAwwEcm9vdDAgFw0yNzAxMDIwODU3NTJaGA8yMTI2MTIwOTA4NTc1MlowDzEN\nMAsGA1UEAwwEcm9vdDAqMAUGAytlcAMhAChCpM2++yIqCrUXPipSNKHc/1QDqKwK\nb3p+gg6zrW/wo1MwUTAdBgNVHQ4EFgQU0VvbEsheiONWN/SNVZFCLjDmim4wHwYD\nVR0jBBgwFoAU0VvbEsheiONWN/SNVZFCLjDmim4wDwYDVR0TAQH/BAUwAwEB/zAF\nBgMrZXADQQAvskyA9dfZ6NzCTdsIQZjA8JTepuzRc1EgcIg7tIVo9C1MogjgMlho\nRU8+5J5slATGARh5UJzURTPyuPVS9y8C\n-----END CERTIFICATE-----\n"}
---
apiVersion: certificates.k8s.io/v1beta1
kind: PodCertificateRequest
metadata: {name: issued}
spec:
  {signerName: example.com/signer, podName: web, podUID: u1, serviceAccountName: web, serviceAccountUID: u2, nodeName: n1, nodeUID: u3, maxExpirationSeconds: 86400,
   unverifiedUserAnnotations: {example.com/a: b}, stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAKEKkzb77IioKtRc+KlI0odz/VAOorApven6CDrOtb/CgADAFBgMrZXADQQBHAv0+6+OzxxJ53yKMEhvwD0QIeQeNgWkkBB2Ie80zVEXPp2H1Necv8d5A3K9QZ85iWA5doZdBgz6hydWP6yAB}
status:
  {conditions: [{type: Issued, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}],
   notBefore: "2024-01-02T03:04:05Z", beginRefreshAt: "2024-01-02T15:00:00Z", notAfter: "2024-01-03T03:04:05Z", certificateChain: "-----BEGIN CERTIFICATE-----\nMIGrMF+gAwIBAgIBATAFBgMrZXAwADAeFw0yNDAxMDIwMzA0MDVaFw0yNDAxMDMw\nMzA0MDVaMAAwKjAFBgMrZXADIQAoQqTNvvsiKgq1Fz4qUjSh3P9UA6isCm96foIO\ns61v8DAFBgMrZXADQQBtzCM7L5WWunjbIee0fxZFD8Ab8+UWzCa8HBtE2yFnai4o\n8uXkfl4RlZ8OagubIkydUnCWFmCYNd7JM9HMnfcI\n-----END CERTIFICATE-----\n"}
---
apiVersion: certificates.k8s.io/v1beta1
kind: PodCertificateRequest
metadata: {name: denied}
spec:
  {signerName: example.com/signer, podName: web, podUID: u1, serviceAccountName: web, serviceAccountUID: u2, nodeName: n1, nodeUID: u3, maxExpirationSeconds: 86400,
   unverifiedUserAnnotations: {example.com/a: b}, stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAKEKkzb77IioKtRc+KlI0odz/VAOorApven6CDrOtb/CgADAFBgMrZXADQQBHAv0+6+OzxxJ53yKMEhvwD0QIeQeNgWkkBB2Ie80zVEXPp2H1Necv8d5A3K9QZ85iWA5doZdBgz6hydWP6yAB}
status: {conditions: [{type: Denied, status: "True", reason: Done, message: ok, lastTransitionTime: "2024-01-02T03:04:05Z"}]}

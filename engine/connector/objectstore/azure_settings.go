package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// azureSettings is how to reach one container. It signs in with the first of key, signature and identity that it has.
type azureSettings struct {
	*settings
	container, account string
	hosts              []string // the account's, as the URL has it and for the other protocol
	endpoint           string
	key, signature     string
	identity           func() (azcore.TokenCredential, error)
}

// get reads a setting of ABFS or WASB. One for this account comes first.
func (s *azureSettings) get(name string) setting {
	return s.first("fs.azure."+name+"."+s.hosts[0], "fs.azure."+name+"."+s.hosts[1], "fs.azure."+name)
}

func configureAzure(authority string, conf *settings) (dialer, error) {
	name, host, _ := strings.Cut(authority, "@")
	labels := strings.SplitN(host, ".", 3)
	if len(labels) < 3 || labels[1] != "dfs" && labels[1] != "blob" {
		return nil, errors.New("the URL names no storage account. Write abfss://container@account.dfs.core.windows.net/folder")
	}
	blobHost, dfsHost := labels[0]+".blob."+labels[2], labels[0]+".dfs."+labels[2]
	s := &azureSettings{settings: conf, container: name, account: labels[0], hosts: []string{blobHost, dfsHost}, endpoint: "https://" + blobHost}
	if host == dfsHost {
		s.hosts = []string{dfsHost, blobHost}
	}
	if err := s.readEnvironment(); err != nil {
		return nil, err
	}
	return s.dial, s.readSignIn()
}

// readEnvironment takes the variables that are not about another account.
func (s *azureSettings) readEnvironment() error {
	if account := fromEnvironment("AZURE_STORAGE_ACCOUNT"); !account.isSet() || account.value == s.account {
		s.key, s.signature = s.secret(fromEnvironment("AZURE_STORAGE_KEY")), s.secret(fromEnvironment("AZURE_STORAGE_SAS_TOKEN"))
	}
	connection, parts := fromEnvironment("AZURE_STORAGE_CONNECTION_STRING"), map[string]setting{}
	for part := range strings.SplitSeq(connection.value, ";") {
		if name, value, _ := strings.Cut(part, "="); value != "" {
			parts[name] = setting{name + " in " + connection.key, value}
		}
	}
	endpoint := parts["BlobEndpoint"]
	if parts["AccountName"].value != s.account && !strings.Contains(endpoint.value, "//"+s.account+".") && !strings.Contains(endpoint.value+"/", "/"+s.account+"/") {
		return nil
	}
	if key, signature := s.secret(parts["AccountKey"]), s.secret(parts["SharedAccessSignature"]); key+signature != "" {
		s.key, s.signature = key, signature
	}
	if endpoint.isSet() {
		parsed, err := endpoint.endpoint("https")
		if err != nil {
			return err
		}
		s.endpoint = parsed.String()
	}
	return nil
}

// readSignIn lets the settings take the place of the environment.
func (s *azureSettings) readSignIn() error {
	s.identity = func() (azcore.TokenCredential, error) { return azidentity.NewDefaultAzureCredential(nil) }
	key := s.secret(s.get("account.key"))
	signature := s.secret(cmp.Or(s.get("sas.fixed.token."+s.container), s.get("sas."+s.container), s.get("sas.fixed.token")))
	switch kind := s.get("account.auth.type"); strings.ToLower(kind.value) {
	case "":
	case "sharedkey":
		if signature = ""; key+s.key == "" {
			return fmt.Errorf("the setting %s needs a key. Set %sfs.azure.account.key.%s", kind.key, hadoopPrefix, s.hosts[0])
		}
	case "sas":
		if key, s.key = "", ""; signature+s.signature == "" {
			return fmt.Errorf("the setting %s needs a signature. Set %sfs.azure.sas.fixed.token.%s", kind.key, hadoopPrefix, s.hosts[0])
		}
	case "oauth":
		s.key, s.signature = "", ""
		return s.readIdentity()
	default:
		return kind.unsupportedValue("Use SharedKey, SAS or OAuth")
	}
	if key+signature != "" {
		s.key, s.signature = key, signature
	}
	return nil
}

func (s *azureSettings) readIdentity() error {
	id, secret := s.get("account.oauth2.client.id").value, s.secret(s.get("account.oauth2.client.secret"))
	switch provider := s.get("account.oauth.provider.type"); provider.value[strings.LastIndexByte(provider.value, '.')+1:] {
	case "ClientCredsTokenProvider":
		login, err := s.get("account.oauth2.client.endpoint").endpoint("https")
		if err != nil || id == "" || secret == "" {
			return fmt.Errorf("the setting %s needs a client. Set %sfs.azure.account.oauth2.client.id, .secret and .endpoint", provider.key, hadoopPrefix)
		}
		tenant, _, _ := strings.Cut(strings.TrimPrefix(login.Path, "/"), "/")
		options := &azidentity.ClientSecretCredentialOptions{}
		options.Cloud.ActiveDirectoryAuthorityHost = "https://" + login.Host
		s.identity = func() (azcore.TokenCredential, error) {
			return azidentity.NewClientSecretCredential(tenant, id, secret, options)
		}
	case "MsiTokenProvider":
		options := &azidentity.ManagedIdentityCredentialOptions{}
		if id != "" {
			options.ID = azidentity.ClientID(id)
		}
		s.identity = func() (azcore.TokenCredential, error) { return azidentity.NewManagedIdentityCredential(options) }
	case "WorkloadIdentityTokenProvider":
		options := &azidentity.WorkloadIdentityCredentialOptions{
			ClientID: id, TenantID: s.get("account.oauth2.msi.tenant").value, TokenFilePath: s.get("account.oauth2.token.file").value,
		}
		s.identity = func() (azcore.TokenCredential, error) { return azidentity.NewWorkloadIdentityCredential(options) }
	case "":
	default:
		return provider.unsupportedValue("Use ClientCredsTokenProvider, MsiTokenProvider or WorkloadIdentityTokenProvider")
	}
	return nil
}

func (s *azureSettings) dial(context.Context) (bucket, error) {
	address := s.endpoint + "/" + url.PathEscape(s.container)
	options := &container.ClientOptions{}
	options.Retry, options.Transport = policy.RetryOptions{MaxRetries: -1}, &http.Client{Transport: sharedTransport()}
	switch {
	case s.key != "":
		key, err := container.NewSharedKeyCredential(s.account, s.key)
		if err != nil {
			return nil, fmt.Errorf("the key of the account %s is not base64. Copy it again", s.account)
		}
		client, err := container.NewClientWithSharedKeyCredential(address, key, options)
		return azureBucket{client}, err
	case s.signature != "":
		client, err := container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(s.signature, "?"), options)
		return azureBucket{client}, err
	}
	identity, err := s.identity()
	if err != nil {
		return nil, fmt.Errorf("no credentials were found. Set %sfs.azure.account.key.%s or AZURE_STORAGE_CONNECTION_STRING: %w", hadoopPrefix, s.hosts[0], err)
	}
	client, err := container.NewClient(address, identity, options)
	return azureBucket{client}, err
}

package security

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

var (
	jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}
	// pemBlock is more lenient than encoding/pem: in a Java property a block often stands on one line.
	pemBlock  = lazyPattern(`-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END `)
	pemSpaces = lazyPattern(`\\n|[\s\\]`)
)

// contents is what a store holds.
type contents struct {
	certificates []*x509.Certificate
	key          crypto.PrivateKey
}

func (c *contents) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		c.certificates = append(c.certificates, certificate)
	}
	return err
}

// decode tells the store's type by its content. It takes a key only if keyPassword is not nil.
func decode(content []byte, password string, keyPassword *string) (contents, error) {
	switch {
	case bytes.HasPrefix(content, jksMagic):
		return decodeJKS(content, password, keyPassword)
	case bytes.Contains(content, []byte("-----BEGIN ")):
		return decodePEM(content, keyPassword)
	}
	if keyPassword == nil {
		if certificates, err := pkcs12.DecodeTrustStore(content, password); err == nil {
			return contents{certificates: certificates}, nil
		}
	}
	key, leaf, rest, err := pkcs12.DecodeChain(content, password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return contents{}, errors.New("its password is wrong or missing")
	case err != nil:
		return contents{}, fmt.Errorf("it is neither PEM nor JKS, and as PKCS12 it gives: %w", err)
	}
	return contents{append([]*x509.Certificate{leaf}, rest...), key}, nil
}

func decodeJKS(content []byte, password string, keyPassword *string) (found contents, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	// The password only guards the digest at the end, which Java does not check without one.
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil && (password != "" || !strings.Contains(err.Error(), "invalid digest")) {
		return found, fmt.Errorf("its password is wrong, or it is damaged (%w)", err)
	}
	for _, alias := range store.Aliases() {
		var chain []keystore.Certificate
		switch {
		case keyPassword == nil && store.IsTrustedCertificateEntry(alias):
			entry, _ := store.GetTrustedCertificateEntry(alias)
			chain = append(chain, entry.Certificate)
		case keyPassword == nil:
			chain, _ = store.GetPrivateKeyEntryCertificateChain(alias)
			chain = chain[:min(1, len(chain))]
		case found.key == nil && store.IsPrivateKeyEntry(alias):
			entry, err := store.GetPrivateKeyEntry(alias, []byte(*keyPassword))
			if err != nil {
				return found, fmt.Errorf("the key %q does not open: check `kafka.ssl.key.password`", alias)
			}
			if found.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
				return found, err
			}
			chain = entry.CertificateChain
		}
		for _, certificate := range chain {
			if err := found.addCertificate(certificate.Content); err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

func decodePEM(content []byte, keyPassword *string) (found contents, err error) {
	for _, block := range pemBlock().FindAllSubmatch(content, -1) {
		kind := string(block[1])
		der, err := base64.StdEncoding.DecodeString(string(pemSpaces().ReplaceAll(block[2], nil)))
		switch {
		case err != nil:
		case kind == "CERTIFICATE":
			err = found.addCertificate(der)
		case keyPassword == nil:
		case kind == "PRIVATE KEY":
			found.key, err = x509.ParsePKCS8PrivateKey(der)
		case kind == "RSA PRIVATE KEY":
			found.key, err = x509.ParsePKCS1PrivateKey(der)
		case kind == "EC PRIVATE KEY":
			found.key, err = x509.ParseECPrivateKey(der)
		case kind == "ENCRYPTED PRIVATE KEY":
			if found.key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(*keyPassword)); err != nil {
				return found, errors.New("its key does not open: check `kafka.ssl.key.password`, " +
					"or encrypt the key with `openssl pkcs8 -topk8 -v2 aes256`")
			}
		}
		if err != nil {
			return found, fmt.Errorf("its block %s is damaged (%w)", kind, err)
		}
	}
	return found, nil
}

var errNoCertificate = errors.New("it holds no certificate")

func decodeTrust(content []byte, password string) (*x509.CertPool, error) {
	found, err := decode(content, password, nil)
	if err == nil && len(found.certificates) == 0 {
		err = errNoCertificate
	}
	return poolOf(found.certificates), err
}

// decodeIdentity returns the store's key, with its certificate first in the chain.
func decodeIdentity(content []byte, password, keyPassword string) (*tls.Certificate, error) {
	found, err := decode(content, password, &keyPassword)
	if err != nil {
		return nil, err
	}
	signer, ok := found.key.(crypto.Signer)
	if !ok {
		return nil, errors.New("it holds no private key that can be read")
	}
	leaf := slices.IndexFunc(found.certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if leaf < 0 {
		return nil, fmt.Errorf("%w for its key", errNoCertificate)
	}
	identity := &tls.Certificate{PrivateKey: signer, Certificate: [][]byte{found.certificates[leaf].Raw}}
	for _, certificate := range slices.Delete(found.certificates, leaf, leaf+1) {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return identity, nil
}

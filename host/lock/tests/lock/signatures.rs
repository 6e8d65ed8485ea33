//! The files in `cosign/` were written by cosign 3.0.4, over `COMPONENT` and over a manifest that has it as its layer.

use toolmoat_lock::{Digest, KeyError, Proof, PublicKey, Signature, SignatureError};

const COMPONENT: &[u8] = b"hi\n";
const KEY: &str = include_str!("cosign/cosign.pub");
const MANIFEST: &str = include_str!("cosign/manifest.json");

fn key(pem: &str) -> PublicKey {
    PublicKey::parse(pem).unwrap()
}

fn proof(manifest: Option<&str>, signatures: &str) -> Proof {
    Proof { manifest: manifest.map(String::from), signatures: Signature::parse(signatures).unwrap() }
}

fn through_a_manifest() -> [Proof; 2] {
    let claim = Signature::claim(include_bytes!("cosign/claim.json"), include_str!("cosign/claim.sig"));
    [
        proof(Some(MANIFEST), include_str!("cosign/manifest.sigstore.json")),
        Proof { manifest: Some(MANIFEST.to_owned()), signatures: vec![claim] },
    ]
}

#[test]
fn every_form_holds_for_its_own_key_and_bytes_only() {
    let direct = [
        include_str!("cosign/blob.sig"),
        include_str!("cosign/blob.sigstore.json"),
        include_str!("cosign/blob.old-bundle.json"),
    ];
    for proof in direct.map(|text| proof(None, text)).into_iter().chain(through_a_manifest()) {
        assert!(proof.is_signed_by(&key(KEY), COMPONENT), "{proof:?}");
        assert!(!proof.is_signed_by(&key(KEY), b"ho\n"), "{proof:?}");
        assert!(!proof.is_signed_by(&key(include_str!("cosign/other.pub")), COMPONENT), "{proof:?}");
    }
    assert!(!Proof::default().is_signed_by(&key(KEY), COMPONENT));
}

#[test]
fn a_signature_cannot_be_moved_to_another_manifest() {
    let forged = MANIFEST.replace(Digest::of(COMPONENT).hex(), Digest::of(b"ho\n").hex());
    for proof in through_a_manifest() {
        assert!(!Proof { manifest: Some(forged.clone()), ..proof.clone() }.is_signed_by(&key(KEY), b"ho\n"));
        assert!(!Proof { manifest: None, ..proof }.is_signed_by(&key(KEY), COMPONENT));
    }
}

#[test]
fn an_attestation_by_the_same_key_is_no_approval() {
    assert!(!proof(None, include_str!("cosign/attestation.sigstore.json")).is_signed_by(&key(KEY), COMPONENT));
}

#[test]
fn a_pasted_key_and_a_wrapped_signature_still_hold() {
    let (start, rest) = include_str!("cosign/blob.sig").split_at(64);
    let pasted = format!("Our key:\r\n\r\n    {}", KEY.replace('\n', " \r\n    "));
    assert!(proof(None, &format!("{start}\r\n{rest}\r\n")).is_signed_by(&key(&pasted), COMPONENT));
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    let refusal = |pem: &str| PublicKey::parse(pem).unwrap_err();
    assert_eq!(refusal(&KEY.replace("PUBLIC", "ENCRYPTED SIGSTORE PRIVATE")), KeyError::Private);
    assert_eq!(refusal(include_str!("cosign/ed25519.pub")), KeyError::Algorithm);
    assert_eq!(refusal(&KEY.replace("MFkw", "")), KeyError::Malformed);
    assert_eq!(refusal(""), KeyError::Malformed);
    for text in ["", "{}", "[1]", "<html>", r#"{"dsseEnvelope":{"signatures":[1]}}"#] {
        assert_eq!(Signature::parse(text), Err(SignatureError), "{text}");
    }
}

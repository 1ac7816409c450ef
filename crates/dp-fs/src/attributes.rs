//! What an object store keeps beside an object's bytes.

use std::collections::BTreeMap;

/// An object's headers, user metadata, tags, storage class and encryption.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attributes {
    /// `Content-Type`. Without one, the name's extension decides.
    pub content_type: Option<String>,
    /// `Content-Encoding`.
    pub content_encoding: Option<String>,
    /// `Content-Disposition`.
    pub content_disposition: Option<String>,
    /// `Content-Language`.
    pub content_language: Option<String>,
    /// `Cache-Control`.
    pub cache_control: Option<String>,
    /// `Expires`.
    pub expires: Option<String>,
    /// Where a website that is served from the bucket sends a request for the object.
    pub website_redirect: Option<String>,
    /// The user metadata, with no `x-amz-meta-` in front of its keys.
    pub user_metadata: BTreeMap<String, String>,
    /// The tags.
    pub tags: Tags,
    /// The storage class, unless it is the standard one.
    pub storage_class: Option<String>,
    /// How the store encrypts the object.
    pub encryption: Option<Encryption>,
}

/// An object's tags, which take a request of their own to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tags {
    /// It has exactly these.
    Known(BTreeMap<String, String>),
    /// It has some, or may have.
    Unread,
}

impl Default for Tags {
    fn default() -> Self {
        Self::Known(BTreeMap::new())
    }
}

/// Encryption by the store. A copy in another bucket gets that bucket's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Encryption {
    /// The store and the bucket in which it applies.
    pub bucket: String,
    /// Such as `aws:kms`.
    pub algorithm: String,
    /// The id of the KMS key, which is no secret.
    pub key_id: Option<String>,
    /// Whether the store derives a key for the bucket, to ask KMS less often.
    pub uses_bucket_key: Option<bool>,
}

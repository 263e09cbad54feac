apiVersion: v2
name: parcel
version: 1.0.0

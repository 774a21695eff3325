"""From a video to tracks, by a pretrained detector and ByteTrack."""

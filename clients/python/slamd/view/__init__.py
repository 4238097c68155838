"""slamd-view: a run or a recording in Rerun, or one frame of it as a picture."""

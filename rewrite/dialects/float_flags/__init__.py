"""How new instructions inherit float licences, which NIR and VOP3 do alike."""
